"""Follows a page of the manual as its reader would."""

import os
import re
import subprocess

FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
BLOCK_ENDS = "=== end of block ==="
GUIDE = ("slurm", "serving", "kubernetes", "ci", "research")


def sections(page):
    """The text under each second-level heading."""
    _, *parts = re.split(r"^## (.*)\n", page.read_text(), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2]))


def follow(test, text, folder, program, headers):
    """Runs the `sh` blocks in one shell; a `shell` block is for the reader's own site. A `text`
    block quotes the output of the block before it, with "..." for what it leaves out."""
    blocks = FENCED.findall(text)
    script = "".join(f"{body}echo '{BLOCK_ENDS}'\n" for kind, body in blocks if kind == "sh")
    test.assertIn("packsim ", script)
    variables = {**os.environ, "PATH": f"{program.parent}:{os.environ['PATH']}",
                 "CPATH": str(headers)}
    done = subprocess.run(["bash", "-euc", script], cwd=folder, env=variables,
                          stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8",
                          check=False, timeout=900)
    test.assertEqual(done.returncode, 0, done.stdout[-1500:] + done.stderr)
    test.assertNotIn("UnknownColumn", done.stderr)
    outputs, output = iter(done.stdout.split(BLOCK_ENDS)), ""
    for kind, body in blocks:
        if kind == "sh":
            output = " ".join(next(outputs).split())
        elif kind == "text":
            for quotation in body.split("...\n"):
                test.assertIn(" ".join(quotation.split()), output, "the page quotes other output")
    for named in re.findall(r"`([\w-]+/[\w-]+\.(?:html|csv|json|tex|svg))`", FENCED.sub("", text)):
        test.assertTrue((folder / named).exists(), f"the page names {named}")
    return done.stdout
