"""Upgrades of what earlier versions stored, so that all other code reads only the current version.

- `files.py` lists the upgrade functions of each kind of file. They are in `champion.py`,
  `checkpoint.py` and `search.py`, and those of the settings that both runs and champions store are
  in `settings.py`.
- `pickles.py` lists those of the public classes that users pickle, and `modules.py` answers for the
  module names in old pickles.

An upgrade changes plain data in place, from one version to the next. It spells out the old
defaults, and imports none, because those in the rest of the code will change. Some fields were
added without a new version, so an upgrade never overwrites a field that it finds.
"""
