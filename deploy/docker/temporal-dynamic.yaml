# Stackyard registers its search attributes as it starts. Without this, Temporal's cache hides them for up to a minute.
system.forceSearchAttributesCacheRefreshOnRead:
  - value: true
# Priority orders the tasks of one partition, and a task queue has four by default.
matching.numTaskqueueReadPartitions:
  - value: 1
matching.numTaskqueueWritePartitions:
  - value: 1
