"""Speed and memory, each measured beside its baseline. See docs/performance.md."""
