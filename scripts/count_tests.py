"""Usage: count_tests.py TESTLOG.json [NEED,...]

Shows the failures in Meson's log and counts its tests. Meson itself counts whole programs.
With a list of needs, a test that was skipped for any other counts as failed.
"""

import json
import re
import sys
from pathlib import Path

RESULT = re.compile(r"^(?:# needs (\S+)\n)?ok \d+ (.*)", re.MULTILINE)


def main(log: str, *allowed: str) -> int:
    passed = failed = skipped = 0
    for line in Path(log).read_text().splitlines():
        program = json.loads(line)
        output = program.get("stdout", "")
        # A program that crashes, hangs or leaks has failed, whatever it had printed.
        if program["result"] not in ("OK", "SKIP"):
            failed += max(len(re.findall(r"^not ok ", output, re.MULTILINE)), 1)
            print(f"\n{program['name']}: {program['result']}")
            print(re.sub(r"^ok .*\n", "", output, flags=re.MULTILINE), program.get("stderr", ""))
        for need, result in RESULT.findall(output):
            if "# SKIP" not in result:
                passed += 1
                continue
            is_allowed = not allowed or bool(need and need in allowed[0].split(","))
            name = result.replace("# SKIP", "").strip(" -")
            print(f"{'skipped' if is_allowed else 'may not be skipped'}: {name} needs {need}")
            skipped += is_allowed
            failed += not is_allowed
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return int(failed > 0 or passed == 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
