"""The worked examples of docs/methods/queues.md, read from that page."""

import re

from harness import ROOT
from scheduling import SystemTest

PAGE = (ROOT / "docs/methods/queues.md").read_text(encoding="utf-8")


class Manual(SystemTest):
    def test_backfill(self):
        rows = re.findall(r"^\| (\w) \| (\d+) \| (\d+) \| (\d+) s \| (\d+) \|", PAGE, re.MULTILINE)
        jobs = "job,arrival,gpus,duration\n" + "\n".join(",".join(row[:4]) for row in rows)
        run = self.simulate("node,model,gpus\nn,T4,4", jobs, "--queue", "easy")
        self.assertEqual(len(rows), 5)
        self.assertEqual([job["start_s"] for job in run.jobs.values()], [row[4] for row in rows])

    def test_queues_end_at_their_fair_shares_whichever_came_first(self):
        queues = self.write("queues.csv", re.search(r"```text\n(queue,.*?)```", PAGE, re.DOTALL)[1])
        for gpus, shares in [(16, {"vision": 8, "speech": 4, "product": 4}),
                             (24, {"vision": 11, "speech": 5, "product": 8})]:
            for order in (list(shares), list(shares)[::-1]):
                jobs = "job,arrival,gpus,queue\n" + "\n".join(
                    f"{queue}-{i},{time},1,{queue}" for time, queue in enumerate(order) for i in range(30))
                run = self.simulate(f"node,count,model,gpus\nn,{gpus // 4},T4,4", jobs,
                                    "--queue", "fair", "--queues", queues)
                self.assertEqual({queue: run.summary["by_queue"][queue]["started"] for queue in shares},
                                 shares)
