"""The baselines. These run in their own environments, and import nothing of Oddsmith."""
