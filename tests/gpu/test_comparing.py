"""`devlog diff` and `devlog stats` on the two builds of examples/two_builds.cu."""

import json

from harness import EXAMPLES, RUN, GpuTest, line_of, main

LOADS = 4 * 256
ADDITIONS = 4 * 255


class TwoBuilds(GpuTest):
    def log(self, name, *command):
        path = self.scratch / name
        self.execute(*command, DEVLOG_OUTPUT="none", DEVLOG_FILE=path)
        return path

    def diff(self, a, b, status):
        return json.loads(self.devlog("diff", "-o", "json", a, b, status=status))

    def test_the_first_difference_is_the_first_load_past_the_end(self):
        good, bad = self.log("good.dlog", "two_builds"), self.log("bad.dlog", "two_builds_branchless")
        diff = self.diff(good, bad, status=4)
        first = diff["first"]
        self.assertEqual(
            (first["a"]["line"], first["a"]["block"], first["a"]["thread"]),
            (line_of(EXAMPLES / "two_builds.cu", '"loaded'), [3, 0, 0], [1000 - 3 * 256, 0, 0]),
        )
        self.assertEqual([(each["argument"], each["a"], each["b"]) for each in first["values"]], [("partial[t]", 0, 1)])
        self.assertIn("sum", first["kernel"])
        # The 24 wrong loads spoil 24 sums at each of the three widest strides, and all 31 at the others.
        self.assertEqual([each["records"]["different"] for each in diff["statements"]], [24, 3 * 24 + 31])

    def test_one_build_agrees_with_itself_however_it_is_started(self):
        alone = self.log("alone.dlog", "two_builds")
        for name, launcher in ("again", ()), ("run", RUN), ("light", ("devlog", "run", "--light", "--")):
            with self.subTest(name):
                diff = self.diff(alone, self.log(f"{name}.dlog", *launcher, "two_builds"), status=0)
                self.assertEqual(diff["records"]["same"], LOADS + ADDITIONS)

    def test_stats_has_each_statements_count_and_range(self):
        loads, additions = json.loads(self.devlog("stats", "-o", "json", self.log("good.dlog", "two_builds")))[
            "statements"
        ]
        self.assertEqual((loads["count"], additions["count"]), (LOADS, ADDITIONS))
        self.assertEqual(
            loads["args"]["partial[t]"],
            {"count": LOADS, "min": 0, "max": 1, "mean": 1000 / LOADS, "nans": 0, "infinities": 0},
        )
        self.assertEqual((additions["args"]["stride"]["min"], additions["args"]["partial[t]"]["max"]), (1, 256))


if __name__ == "__main__":
    main()
