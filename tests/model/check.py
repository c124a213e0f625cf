"""Verifies each model with spin, and checks that each of its weakened variants is caught. Run scripts/check-model."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

MODELS = Path(__file__).resolve().parent
ROOT = MODELS.parents[1]

# For each model and scenario, the variants that must be caught in it. Every scenario is also verified with no variant.
VARIANTS = {
    "ring": {
        "waiting": ["ticket", "free", "reuse", "checksum", "carry"],
        "followed": [],
        "overwriting": ["position"],
        "stalled": [],
        "abandoned": ["hole_timeout", "second_look"],
    },
    "fences": {"new_site": ["publish", "copy"], "failed_assertion": ["last_words"]},
    "tables": {
        "journal": ["slot", "slot_reader"],
        "allocations": ["allocation", "allocation_reader", "died_last"],
        "area": ["area_claimed", "area_claimed_reader", "area_written", "area_written_reader"],
        "overflow": ["overflow_open", "overflow_open_reader"],
    },
    "gate": {
        "full_journal": [
            "close_first",
            "checkpoint",
            "side_stream",
            "idle_probe",
            "wait_probe",
            "await_error",
            "noted_error",
            "reopening_lock",
        ]
    },
}


def labels_in_code():
    """Returns the name in each ORDER(name). The macro that compares two values takes two arguments, and is no match."""
    sources = [path for folder in ("devlog", "host") for path in (ROOT / folder).rglob("*.[ch]*")]
    texts = [path.read_text() for path in sources if path.suffix in (".c", ".h", ".cuh")]
    return {label for text in texts for label in re.findall(r"\bORDER\(([\w -]+)\)", text)}


def run(folder, *command, **environment):
    result = subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True, timeout=60
    )
    if result.returncode != 0:
        sys.exit(f"check-model: {' '.join(command)} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


class Verifier:
    """One model, compiled in a folder."""

    def __init__(self, model, folder):
        self.folder = folder
        # The verifier finds its trail again only if the model is in the same folder.
        for path in MODELS.glob("*.pml"):
            shutil.copy(path, folder)
        source = MODELS / f"{model}.pml"
        declared = set()
        for names in re.findall(r"mtype:(?:scenarios|variants) = {(.*?)}", source.read_text(), re.DOTALL):
            declared.update(re.findall(r"\w+", re.sub(r"(?s)/\*.*?\*/", "", names)))
        listed = {"nothing", *VARIANTS[model]}.union(*VARIANTS[model].values())
        if declared != listed:
            sys.exit(f"check-model: {source.name} and VARIANTS in check.py must both name {sorted(declared ^ listed)}")
        self.numbers = dict(re.findall(r"^mtype\s+(\w+)\s+(\d+)", run(folder, "spin", "-d", source.name), re.MULTILINE))
        run(folder, "spin", "-a", source.name)
        # Only the ring has enough states to repay the optimiser. Partial order reduction is unsound with `timeout`.
        level = "-O1" if model == "ring" else "-O0"
        run(folder, "cc", level, "-w", "-DSAFETY", "-DNOREDUCE", "-DNOFAIR", "-DMEMLIM=900", "-o", "pan", "pan.c")

    def search(self, scenario, variant):
        """Returns the violation that was found, or None, and the number of states. A search that is cut short exits."""
        options = {"SCENARIO": self.numbers[scenario], "WITHOUT": self.numbers[variant]}
        output = run(self.folder, "./pan", "-n", "-b", "-w20", **options)
        states = int(re.search(r"(\d+) states, stored", output)[1])
        found = re.search(r"^pan:1: (assertion violated(?! - invalid array)|invalid end state)", output, re.MULTILINE)
        if found:
            return found[1].replace("invalid end state", "deadlock"), states
        if "errors: 0" not in output or "Search not completed" in output:
            sys.exit(f"check-model: the search of {scenario} without {variant} didn't finish:\n{output}")
        return None, states

    def trace(self, scenario):
        """Returns the steps that led to the violation that the last search found, with no variant."""
        return run(self.folder, "./pan", "-r", SCENARIO=self.numbers[scenario], WITHOUT=self.numbers["nothing"])


def main():
    labels = labels_in_code()
    manual = (ROOT / "docs/protocol.md").read_text()
    problems = [f"docs/protocol.md lacks ORDER({label})" for label in sorted(labels) if f"`{label}` |" not in manual]
    scenarios = verified = total_states = variants = 0
    caught = []
    for model, plan in VARIANTS.items():
        with tempfile.TemporaryDirectory() as folder:
            verifier = Verifier(model, folder)
            for scenario, weakened in plan.items():
                violation, states = verifier.search(scenario, "nothing")
                print(f"{model}, {scenario}: {violation or 'holds'} in {states:,} states", flush=True)
                scenarios += 1
                total_states += states
                if violation:
                    problems.append(f"{model}.pml fails in {scenario}: {violation}")
                    print(verifier.trace(scenario))
                else:
                    verified += 1
                for variant in weakened:
                    violation, _ = verifier.search(scenario, variant)
                    print(f"    without {variant}: {violation or 'NOT CAUGHT'}")
                    variants += 1
                    if violation:
                        caught.append(variant)
                    else:
                        problems.append(f"{model}.pml finds nothing wrong without {variant}")

    uncovered = sorted(label for label in labels if label.replace(" ", "_") not in caught)
    problems += [f"ORDER({label}) has no variant that is caught; add one in tests/model" for label in uncovered]
    for problem in problems:
        print(f"check-model: {problem}")
    print(
        f"{verified} of {scenarios} scenarios hold in {total_states:,} states, {len(caught)} of {variants} variants "
        f"are caught, and {len(labels) - len(uncovered)} of {len(labels)} ORDER labels are covered"
    )
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
