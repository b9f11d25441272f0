"""Training on a Ray cluster, which needs ``pip install 'fastwv[ray]'``."""

from fastwv.distributed.cluster import connect
from fastwv.distributed.fitting import Outcome, fit
from fastwv.distributed.team import ClusterError

__all__ = ["ClusterError", "Outcome", "connect", "fit"]
