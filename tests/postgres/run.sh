#!/usr/bin/env bash
# Starts a throwaway PostgreSQL server on loopback, and runs the tests that need one. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/../.."

# Debian keeps the server's programs off the PATH.
initdb="$(command -v initdb || compgen -G "/usr/lib/postgresql/*/bin/initdb" | sort -V | tail -1)" || {
    echo "PostgreSQL is missing: apt-get install postgresql" >&2
    exit 2
}
bin="$(dirname "$(realpath "$initdb")")"
work="$(mktemp -d)"
password="$(python -c 'import secrets; print(secrets.token_hex(12))')"
port="$(python -c 'import socket; s = socket.create_server(("127.0.0.1", 0)); print(s.getsockname()[1])')"
echo "$password" > "$work/password"

# The server does not run as root.
owner=()
if ((EUID == 0)); then
    chown -R postgres "$work"
    owner=(runuser -u postgres --)
fi
server() { (cd "$work" && ${owner[@]+"${owner[@]}"} "$bin/$1" --pgdata "$work/data" "${@:2}" > /dev/null); }
trap 'server pg_ctl stop --mode immediate || true; rm -rf "$work"' EXIT

server initdb --username basefit --pwfile "$work/password" --auth scram-sha-256 --encoding UTF8 --locale C --no-sync
server pg_ctl start --wait --log "$work/log" \
    -o "-c listen_addresses=127.0.0.1 -c port=$port -c unix_socket_directories= -c fsync=off"

BASEFIT_POSTGRES="postgresql://basefit:$password@127.0.0.1:$port/postgres" pytest --quiet tests/postgres "$@"
