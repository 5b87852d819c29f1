"""The guide's commands run, and print what it says."""

import walkthroughs
from harness import PACKSIM, ROOT, ProgramTest, plain_build_only


@plain_build_only
class Guide(ProgramTest):
    def follow(self, page):
        walkthroughs.follow(self, (ROOT / f"docs/guide/{page}.md").read_text(), self.folder,
                            PACKSIM, ROOT / "engine")


for name in walkthroughs.GUIDE:
    setattr(Guide, f"test_{name}", lambda self, page=name: self.follow(page))
