"""Shows what the program read from a file, as the rows of the CSV that `inspect` writes."""

from harness import ProgramTest


class ReadingTest(ProgramTest):
    """After `nodes` or `jobs`, `self.found` holds the JSON of that inspection."""

    def inspect(self, kind, content, *options):
        name = self.write("in.csv", content)
        self.found = self.json("inspect", f"--{kind}", name, "--out", "out", *options)
        rows = self.rows(f"out/{kind}.csv")
        return [{key: value for key, value in row.items() if value} for row in rows]

    def nodes(self, content, *options):
        return self.inspect("cluster", content, *options)

    def jobs(self, content, *options):
        return self.inspect("workload", content, *options)

    def notice(self, code):
        return "\n".join(item["message"] for item in self.found["notices"] if item["code"] == code)

    def assert_cells(self, rows, *expected):
        """Each row has the cells given for it; None stands for a blank one."""
        self.assertEqual(len(rows), len(expected), rows)
        self.assertEqual([{key: row.get(key) for key in cells} for row, cells in zip(rows, expected)],
                         list(expected))

    def assert_refusals(self, kind, cases, *options):
        for content, message in cases:
            with self.subTest(message):
                name = self.write("in.csv", content)
                self.assertIn(message, self.refused("inspect", f"--{kind}", name, *options))

    def assert_round_trip(self, cluster, workload, *options):
        """The files that `inspect` writes give the same run as those that it read."""
        given = ("--cluster", cluster, "--workload", workload, *options)
        self.packsim("inspect", *given, "--out", "copy")
        first = self.json("run", *given, "--no-plots", "--out", "first")
        second = self.json("run", "--cluster", "copy/cluster.csv", "--workload", "copy/workload.csv",
                           "--no-plots", "--out", "second")
        for summary in (first, second):
            del summary["inputs"], summary["notices"]
        self.assertEqual(first, second)
        self.assertGreater(first["jobs"]["started"], 0)
        for name in ("jobs.csv", "placements.csv", "series.csv"):
            self.assertTrue(self.read(f"first/{name}") == self.read(f"second/{name}"), name)
