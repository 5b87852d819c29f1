"""The rule of `make bench-check`."""

import os
import sys
import tempfile
import unittest
from unittest import mock

from harness import ROOT


class Gate(unittest.TestCase):
    def test_a_rise_of_five_per_cent_fails_and_less_passes(self):
        with tempfile.TemporaryDirectory() as build, mock.patch.dict(os.environ, PACKSIM_BUILD=build), \
                mock.patch.object(sys, "path", [str(ROOT / "bench"), *sys.path]):
            from gate import risen
        before = {"instructions": 1000, "scores": 200, "queue_steps": 0}
        self.assertEqual(risen(before, {"instructions": 1049, "scores": 1, "queue_steps": 0}), [])
        self.assertEqual(risen(before, {"instructions": 1050, "scores": 210, "queue_steps": 1}),
                         list(before))
