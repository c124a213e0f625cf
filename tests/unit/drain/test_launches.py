"""What an archive keeps of a program's launches, end to end on the fake driver."""

import json
import shutil
import unittest

from harness import BUILD, DEVLOG, Case, wait_until

LAUNCHER = BUILD / "bin/drain_launcher"


class Archived(Case):
    def launches(self, name):
        """The numbers of the launches in an archive's trace, and what the command said."""
        out, err = self.finish(DEVLOG, "dump", "-o", "trace", name)
        events = json.loads(out)["traceEvents"]
        return sorted(event["args"]["launch"] for event in events if event.get("name") == "step"), err

    def gpu_ring(self, name, **options):
        (process,) = self.report(name, dir=self.folder / "no-rings", **options)["processes"]
        return process["rings"][1] if len(process["rings"]) > 1 else {"suspects": []}

    def test_ten_thousand_quick_launches_are_all_kept(self):
        self.finish(LAUNCHER, "launch=10000", file="run.dlog")
        found, err = self.launches("run.dlog")
        self.assertEqual((len(set(found)), found[0], found[-1], err), (10000, 1, 10000, ""))

    def test_rotation_keeps_the_newest_launches_and_counts_the_rest(self):
        self.finish(LAUNCHER, "launch=40000", file="run.dlog", file_size="256K")
        self.assertLessEqual(sum(path.stat().st_size for path in self.folder.glob("run.dlog*")), 256 << 10)
        self.devlog("save", "run.dlog", "saved.dlog")
        for name in "run.dlog", "saved.dlog":
            found, err = self.launches(name)
            self.assertEqual((found[-1], len(set(found))), (40000, len(found)))
            self.assertGreater(len(found), 1000)
            self.assertRegex(err, rf"\Adevlog: \S+: {40000 - len(found)} older launches were rotated away[^\n]*\n\Z")

    def test_the_newest_part_alone_knows_an_old_hung_launch_and_an_old_graphs_nodes(self):
        steps = "hold replay=0 launch=20000 replay=1 pause"
        subject = self.spawn(LAUNCHER, *steps.split(), file="run.dlog", file_size="256K")
        subject.paused()
        wait_until(lambda: [each["launch"] for each in self.gpu_ring("run.dlog")["suspects"]] == [1, 20003])
        subject.kill()
        subject.status()
        self.assertFalse((self.folder / "run.dlog.part1").exists())
        shutil.copy(self.folder / "run.dlog", self.folder / "alone.dlog")
        suspects = self.gpu_ring("alone.dlog", status=3)["suspects"]
        self.assertEqual([each["name"] for each in suspects], ["stuck", "in_graph"])
        (process,) = self.report()["processes"]
        for kept, whole in zip(suspects, process["rings"][1]["suspects"], strict=True):
            for key in "launch", "node", "args", "stack":
                self.assertEqual(kept.get(key), whole.get(key))

    def test_memory_and_tmpfs_and_disk_stay_flat(self):
        # Without a flush now and then, the writer's buffers would depend on how far behind it once fell.
        round_of_launches = "launch=10000 flush " * 7 + "pause "
        subject = self.spawn(
            LAUNCHER, "skip_work", *(round_of_launches * 3).split(), file="run.dlog", file_size="1M", journal="light"
        )
        others = []
        for _ in range(3):
            subject.paused()
            self.assertLessEqual(sum(path.stat().st_size for path in self.folder.glob("run.dlog*")), 1 << 20)
            # The area and its copy fill as they are used, up to a fixed size, so each launch's bytes there are allowed.
            with open(f"/proc/{subject.pid}/status") as status:
                (anonymous_kib,) = (int(line.split()[1]) for line in status if line.startswith("RssAnon"))
            others.append((anonymous_kib << 10, sum(path.stat().st_blocks * 512 for path in self.rings.glob("*/*"))))
            subject.resume()
        self.assertEqual(subject.status(), 0)
        area_bytes = 70000 * 32
        for before, after in zip(others[1], others[2], strict=True):
            self.assertLess(after - before, area_bytes + (1 << 20))


if __name__ == "__main__":
    unittest.main()
