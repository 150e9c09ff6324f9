- id: lorebank-check
  name: Notes that this change makes false
  description: Lists the lines of notes that name what the change removes, renames or gives another value.
  entry: lorebank check
  args: [--base, HEAD]
  language: python
  # The notes that break are those that the commit does not touch, and a deletion passes no file.
  pass_filenames: false
  always_run: true
  stages: [pre-commit, manual]
  minimum_pre_commit_version: "3.2.0"
