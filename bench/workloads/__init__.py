"""Every benchmark row, by name."""

from . import clustering, components, embeddings, groups, large, models, neighbors, statistics

# The two tables of docs/performance.md.
TABLES = {
    "table": [
        row
        for module in (clustering, components, neighbors, embeddings, models, statistics)
        for row in module.WORKLOADS
    ],
    "large": large.WORKLOADS + groups.WORKLOADS,
}
WORKLOADS = {workload.name: workload for table in TABLES.values() for workload in table}
