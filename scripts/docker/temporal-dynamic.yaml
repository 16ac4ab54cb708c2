# Stackyard registers its search attributes as it starts. Without this, Temporal's cache hides them for up to a minute.
system.forceSearchAttributesCacheRefreshOnRead:
  - value: true
