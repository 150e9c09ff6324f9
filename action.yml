name: Lorebank check
description: Marks the lines of notes, such as AGENTS.md, that a change makes false. Check out with fetch-depth 0.

inputs:
  base:
    description: Report only what has been broken since this. By default a pull request's target, and else nothing, which checks all.
    default: ${{ github.base_ref && format('origin/{0}', github.base_ref) || '' }}
  directory:
    description: Check only the notes below this folder.
    default: .
  exclude:
    description: Globs of files to leave out, one on each line.
    default: ""

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install Lorebank
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      # The checkout may be a stranger's, and Python would import a `venv` or a `pip` that lay in it.
      working-directory: ${{ runner.temp }}
      run: |
        "$PYTHON" -m venv lorebank
        scripts=lorebank/bin
        [ -d "$scripts" ] || scripts=lorebank/Scripts
        "$scripts/python" -m pip install --quiet --constraint "$GITHUB_ACTION_PATH/requirements.lock" "$GITHUB_ACTION_PATH"
    - name: Check the notes
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        DIRECTORY: ${{ inputs.directory }}
        EXCLUDE: ${{ inputs.exclude }}
      run: |
        flags=(--format github)
        [ -z "$BASE" ] || flags+=("--base=$BASE")
        while IFS= read -r glob; do
          [ -z "$glob" ] || flags+=("--exclude=$glob")
        done <<< "$EXCLUDE"
        scripts=$RUNNER_TEMP/lorebank/bin
        [ -d "$scripts" ] || scripts=$RUNNER_TEMP/lorebank/Scripts
        "$scripts/lorebank" check "${flags[@]}" -- "$DIRECTORY"
