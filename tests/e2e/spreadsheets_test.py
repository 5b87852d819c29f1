"""A table reads the same however it was saved, or the message names the cause."""

import gzip

from reading import ReadingTest

HEADER = "job,arrival,duration,gpu_fraction,memory_gib,queue\n"
BODY = "a,2024-03-05 09:30:00,12500.5,0.5,1.5,\u00e9quipe\nb,2024-03-17 14:00:00,3600,0.25,2048,prod\n"
CLEAN = HEADER + BODY
SAVED = {
    "byte-order mark": "\ufeff" + CLEAN,
    "UTF-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "old Mac": CLEAN.replace("\n", "\r").rstrip(),
    "separate accents": CLEAN.replace("\u00e9", "e\u0301"),
    "all quoted": "".join('"' + line.replace(",", '"," ') + '"\n' for line in CLEAN.splitlines()),
    "padded": CLEAN.replace(",", " ,\u00a0").replace("\n", ",,\n"),
    "decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("12500", "12.500")
                                       .replace("2048", "2.048").replace("3600", "3\u202f600"),
    "thousands commas": CLEAN.replace("12500.5", '"12,500.5"').replace("2048", '"2,048"'),
    "exponents and wide digits": CLEAN.replace("3600", "3.6E+03").replace("2048", "\uff12048"),
    "titles and totals": 'Jobs for "March,,\nOwner:,Ops\n\n' + HEADER + ",,,,,\n" + BODY
                         + "Grand Total,,16100.5,0.75,,\nSource: the scheduler\n",
    "comments": "# job,gpus\n```\n" + HEADER + '# "old\n#c,1,1,1,1,x\n' + BODY + "```\n",
    "commented header": "# " + CLEAN,
    "two files joined": HEADER + BODY.replace("\nb", "\n" + HEADER + "b"),
    "headings in words": 'Job Name,Submit Time (UTC),Run time [s],GPU share,"RAM\n(GB)",Tenant\n' + BODY,
    "a row of units": HEADER.replace("_gib", "") + ",,h:mm:ss,%,GiB,\n"
                      + BODY.replace(",0.5,", ",50,").replace("0.25", "25%").replace("3600", "1:00:00"),
    "group names": "What,,Needs,,,\n" + CLEAN,
    "day first": CLEAN.replace("2024-03-05", "05/03/2024").replace("2024-03-17", "17/03/2024"),
    "month first": CLEAN.replace("2024-03-05 09:30:00", "3/5/24 9:30 AM")
                        .replace("2024-03-17 14:00:00", "3/17/24 2:00 PM"),
    "Markdown": "".join(f"| {line.replace(',', ' | ')} |\n"
                        for line in (HEADER + "---,:-:,---,---,---,---\n" + BODY).splitlines()),
    "an inch mark": HEADER.replace("\n", ",notes\n") + BODY.replace("\n", ',19" rack\n'),
}


class Spreadsheets(ReadingTest):
    def test_every_saved_form_equals_the_clean_file(self):
        clean = self.jobs(CLEAN)
        self.assert_cells(clean, {"arrival": "2024-03-05T09:30:00Z", "duration": "12500.5",
                                  "gpu_fraction": "0.5", "memory": "1536MiB", "queue": "\u00e9quipe"},
                          {"job": "b", "memory": "2048GiB"})
        for name, content in SAVED.items():
            with self.subTest(name):
                self.assertEqual(self.jobs(content), clean)

    def test_rows_left_out_are_counted(self):
        self.jobs(SAVED["titles and totals"] + "#c,1,1,1,1,x\n")
        self.assertEqual(self.found["workload"]["skipped"],
                         {"total_row": 1, "note_row": 1, "comment_row": 1})

    def test_standard_input(self):
        self.assertEqual(self.json("inspect", "--workload", "-", input=CLEAN)["workload"]["jobs"], 2)

    def test_options_settle_what_is_ambiguous(self):
        table = "job;arrival;duration\na;01/02/2024;1.500\n"
        self.assert_cells(self.jobs(table, "--date-order", "mdy", "--decimal", "comma"),
                          {"arrival": "2024-01-02T00:00:00Z", "duration": "1500"})
        self.assert_cells(self.jobs(table, "--date-order", "dmy", "--decimal", "point"),
                          {"arrival": "2024-02-01T00:00:00Z", "duration": "1.5"})
        self.assert_refusals("workload", [(table, "--decimal")], "--decimal", "dot")
        self.assert_refusals("workload", [(table, "--date-order")], "--date-order", "ymd")

    def test_serial_days(self):
        self.assert_cells(self.jobs("arrival (days)\n45356.5\n"), {"arrival": "3918801600"})
        self.jobs("arrival\n45356\n45357\n")
        self.assertIn("serial days", self.notice("SerialDates"))

    def test_refusals_name_the_cause(self):
        self.assert_refusals("workload", [
            ("job,arrival\na,01/02/2024\n", "in.csv:2: arrival: \"01/02/2024\" could be day/month"),
            ("job;duration\na;1.234\n", "could have a decimal mark or a thousands mark"),
            ("job\tduration\na\t1,234\n", "could have a decimal mark or a thousands mark"),
            ("job,duration\na,1:30\n", "could be hours:minutes or minutes:seconds"),
            ("job,arrival\na,45356.39583\nb,45357.5\n", "serial days"),
            ("job,gpus\na,0,5\n", "in.csv:2: the row has 3 cells and the header 2"),
            ("job,gpus,cpu\n\"x\ny\",1,1\na,1\n", "in.csv:4: cpu: the row ends before this column"),
            ("job,gpus\na,1\n\"b,1\nc,1\n", "in.csv:3: a quote opens here and is never closed"),
            ("job,gpus\n\"a\"b,1\n", "in.csv:2: a quote is out of place"),
            ("gpus,job\n#REF!,a\n", '"#REF!" is not a number'),
            ("job,gpus\n" + "a" * (1 << 20) + "a,1\n", "in.csv:2: the row has a cell of more than 1 MiB"),
            ("job,gpus\n" + "a" * (17 << 20), "in.csv:2: the line is longer than 16 MiB"),
            (gzip.compress(CLEAN.encode())[:-9], "cut short"),
            (b"PK\x03\x04", "save the sheet as CSV")])
