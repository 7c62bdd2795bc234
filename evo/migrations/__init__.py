"""Upgrades of what earlier versions stored, so that all other code reads only the current version.

- `files.py` lists the upgrade functions of each kind of file. They are in `champion.py`,
  `checkpoint.py` and `search.py`, and those of the settings that both runs and champions store are
  in `settings.py`.
- `pickles.py` lists the upgrades of the public classes that users pickle. `modules.py` resolves the
  module names in old pickles.

An upgrade changes plain data in place, from one version to the next. It hard-codes the old
defaults instead of importing them, because the current defaults will change. Some fields were
added without a new version, so an upgrade never overwrites a field that it finds.
"""
