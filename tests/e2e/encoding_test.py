"""--encoding. Python's own codecs make the files, so the expected text does not come from iconv."""

import gzip

from harness import ProgramTest

NODES = "node,model,gpus\nn,T4,4\n"
NAMES = {"shift_jis": "研究室", "windows-1251": "Физика", "ISO-8859-2": "Łódź", "GB18030": "实验😀",
         "iso-2022-jp": "研究室", "windows-1258": "phô", "UTF-32LE": "Zürich", "IBM037": "Zürich"}


def jobs(queue, rows=1):
    return "job,gpus,queue\n" + "".join(f"j{row},0,{queue}\n" for row in range(rows)).rstrip()


class Encoding(ProgramTest):
    def words(self, content, encoding):
        return ("run", "--cluster", self.write("nodes.csv", NODES.encode("utf-8-sig")),
                "--workload", self.write("jobs.csv", content), "--encoding", encoding)

    def queues(self, content, encoding):
        found = self.json(*self.words(content, encoding))
        self.assertNotIn("NotUtf8", [notice["code"] for notice in found["notices"]])
        return {name: group["jobs"] for name, group in found["by_queue"].items()}

    def test_names_are_read_in_the_given_encoding_across_blocks(self):
        for encoding, name in NAMES.items():
            with self.subTest(encoding):
                content = jobs(name, 30000).encode(encoding)
                self.assertEqual(self.queues(content, encoding), {name: 30000})

    def test_gzip_is_unpacked_first(self):
        content = gzip.compress(jobs("Физика").encode("koi8-r"))
        self.assertEqual(self.queues(content, "koi8-r"), {"Физика": 1})

    def test_a_byte_order_mark_outranks_the_option(self):
        self.assertEqual(self.queues(jobs("Łódź").encode("utf-16"), "latin1"), {"Łódź": 1})

    def test_a_byte_that_the_encoding_lacks_is_an_error_on_its_line(self):
        content = (jobs("a", 30000) + "\nlast,0,Zürich\n").encode("latin1")
        message = self.refused(*self.words(content, "utf-8"))
        self.assertIn("jobs.csv:30002: cannot be read as utf-8", message)
        self.assertIn("--encoding", message)

    def test_each_file_that_it_changes_is_named(self):
        """A UTF-8 file beside one that needs the option would otherwise be garbled in silence."""
        def named(queue, encoding):
            found = self.json(*self.words(jobs(queue).encode(), encoding))
            return [notice["message"].split()[0] for notice in found["notices"]
                    if notice["code"] == "Encoding"]
        self.assertEqual(named("Zürich", "latin1"), ["jobs.csv"])
        self.assertEqual(named("Zurich", "latin1"), [])
        self.assertEqual(named("Zürich", "utf8"), [])

    def test_utf8_ends_at_the_last_code_point(self):
        for odd in (b"\xf4\x90\x80\x80", b"\xf8\x88\x80\x80\x80", b"\xc3\xfc"):
            content = jobs("a@b").encode().replace(b"@", odd)
            self.assertIn("jobs.csv:2: cannot be read", self.refused(*self.words(content, "UTF-8")))
            found = self.json("run", "--cluster", "nodes.csv", "--workload", "jobs.csv")
            self.assertEqual(list(found["by_queue"]), ["a" + odd.decode("cp1252", "replace") + "b"])
        self.assertEqual(self.queues(jobs("a\U0010ffff").encode(), "UTF-8"), {"a\U0010ffff": 1})

    def test_a_file_of_another_width_points_to_the_option(self):
        content = jobs("a").encode("utf-16-le")
        self.assertIn("--encoding", self.refused(*self.words(content, "cp1250")))

    def test_an_unknown_name_is_refused(self):
        self.assertIn("iconv -l", self.refused(*self.words(jobs("a"), "klingon")))

    def test_a_scenario_can_give_it_and_check_sees_it_change(self):
        self.write("nodes.csv", NODES)
        self.write("jobs.csv", jobs("Łódź").encode("cp1250"))
        self.write("s.yaml", "title: Łódź\ncluster: nodes.csv\nworkload: jobs.csv\n"
                   "encoding: cp1250\n")
        found = self.json("run", "s.yaml")
        self.assertEqual(list(found["by_queue"]), ["Łódź"])
        self.assertIn("cp1250", str(found["inputs"]))
