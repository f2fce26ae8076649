"""Stands for PyTorch in scripts/check-bundle. Every timing takes DNNPROBE_TEST_PEER_MS."""
import os
import sys
from unittest.mock import MagicMock

torch = MagicMock(__version__="double")
torch.cuda.Event().elapsed_time.return_value = float(os.environ["DNNPROBE_TEST_PEER_MS"])
torch.cuda.get_device_name.return_value = os.environ.get(
    "DNNPROBE_TEST_PEER_GPU", "test double 0, not a GPU")
torch.randn().numel.return_value = 1 << 27
sys.modules[__name__] = torch
