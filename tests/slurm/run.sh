#!/usr/bin/env bash
# Starts a one-node Slurm in a network namespace of its own, and holds a sweep on it to a serial one.
# Needs root, and Debian's slurmctld, slurmd, slurm-client, munge and iproute2.
set -euo pipefail

for program in slurmctld slurmd sbatch munged ip unshare; do
    command -v "$program" > /dev/null || {
        echo "$program is missing: apt-get install slurmctld slurmd slurm-client munge iproute2" >&2
        exit 2
    }
done
[[ "${1:-}" == inside ]] || exec unshare -n bash "$0" inside

ip link set lo up
ip address add 127.0.0.2/8 dev lo # Slurm resolves no name without an address besides 127.0.0.1
work="$(mktemp -d)"
chmod 755 "$work"
cd "$work"
trap 'kill $(jobs -p); wait; rm -rf "$work"' EXIT

mungekey --create --keyfile munge.key
munged --foreground --force --key-file "$work/munge.key" --socket "$work/munge.socket" \
    --pid-file "$work/munge.pid" --seed-file "$work/munge.seed" 2> munge.log &

node="$(hostname -s)"
mkdir state spool
export SLURM_CONF="$work/slurm.conf"
cat > "$SLURM_CONF" << CONF
ClusterName=basefit
SlurmctldHost=$node(127.0.0.1)
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmdParameters=config_overrides
NodeName=$node NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000
PartitionName=main Nodes=$node Default=YES State=UP
CONF
until [[ -S munge.socket ]]; do sleep 0.2; done
slurmctld -D &> slurmctld.log &
slurmd -D &> slurmd.log &
for _ in {1..60}; do
    [[ "$(sinfo --noheader --format %t 2> /dev/null)" == idle ]] && break
    sleep 0.5
done
sinfo | grep -q idle || {
    tail ./*.log >&2
    exit 1
}

sweep=(run -m dataset=wine model=linear,lightgbm seed=0,1 splitter=kfold --json)
timeout 600 basefit "${sweep[@]}" hydra/launcher=submitit_slurm > slurm.jsonl
basefit "${sweep[@]}" outputs=serial > serial.jsonl
[[ "$(scontrol show jobs | grep -c JobId=)" == 4 ]]
python - << 'PYTHON'
import json

slurm, serial = (
    {result["job"]: result["folds"] for result in map(json.loads, open(f"{name}.jsonl"))}
    for name in ("slurm", "serial")
)
assert len(slurm) == 4 and slurm == serial
print("Four jobs on Slurm gave the numbers of a serial sweep.")
PYTHON
