"""A sweep killed at random moments must resume to the results of an unbroken one.

python benchmarks/resume.py [OVERRIDE…]
"""

import json
import random
import subprocess
import sys
import tempfile
import time

KILLS = 20
BASEFIT = (sys.executable, "-m", "basefit")
SWEEP = ("run", "-m", "dataset=wine", "model=random_forest", "model.params.n_estimators=10", "splitter=kfold")
SWEEP += ("evaluation=quick", "seed=range(100)", "--json", *sys.argv[1:])


def finished(folder, *words):
    out = subprocess.run([*BASEFIT, *words], cwd=folder, check=True, capture_output=True, text=True).stdout
    return [json.loads(line) for line in out.splitlines()]


def scores(results):
    return {result["config"]["seed"]: result["folds"] for result in results}


def main():
    with tempfile.TemporaryDirectory() as broken, tempfile.TemporaryDirectory() as whole:
        moments, done = random.Random(0), 0
        for _ in range(KILLS):
            quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            child = subprocess.Popen([*BASEFIT, *SWEEP, "--resume"], cwd=broken, **quiet)
            for _ in range(done + 1):  # it prints the finished jobs first
                child.stdout.readline()
            time.sleep(moments.uniform(0, 0.5))
            child.kill()
            child.wait()
            (compared,) = finished(broken, "compare", "--json")
            done = len(compared["tables"][0]["runs"])
            print(f"killed: {done} finished, {len(compared['unfinished'])} unfinished")
        same = scores(finished(broken, *SWEEP, "--resume")) == scores(finished(whole, *SWEEP))
    print("The same results as an unbroken sweep:", same)
    sys.exit(not same)


if __name__ == "__main__":
    main()
