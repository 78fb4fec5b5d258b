"""The mock cluster refuses a member that asks for its share after the leader has dealt them."""

import time

from kafka.coordinator.assignors.range import RangePartitionAssignor

_assign = RangePartitionAssignor.assign


def _slowly(self, cluster, members):
    time.sleep(0.3 * (len(members) > 1))
    return _assign(cluster, members)


RangePartitionAssignor.assign = _slowly
