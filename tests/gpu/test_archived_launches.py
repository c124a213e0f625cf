"""An archive has every launch, however quickly they come."""

import json

from harness import RUN, GpuTest, main


class ArchivedLaunches(GpuTest):
    def test_an_archive_has_every_one_of_many_quick_launches(self):
        for count in 10000, 150000:
            archive = self.scratch / f"{count}.dlog"
            self.execute(*RUN, "gpu_quick_launches", count, DEVLOG_FILE=archive)
            path = self.scratch / "trace.json"
            dump = self.execute("sh", "-c", f"devlog dump -o trace {archive} > {path}")
            self.assertEqual(dump.stderr, "")
            launches = [event["args"] for event in json.loads(path.read_text())["traceEvents"] if is_launch(event)]
            self.assert_same_list(sorted(launch["launch"] for launch in launches), range(1, count + 1))
            self.assertEqual({launch["state"] for launch in launches}, {"finished"})


def is_launch(event):
    return event.get("cat") == "launch"


if __name__ == "__main__":
    main()
