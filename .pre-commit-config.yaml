# The hooks use .venv, so they run the locked versions: make setup && .venv/bin/pre-commit install
repos:
  - repo: local
    hooks:
      - {id: ruff, name: ruff, entry: .venv/bin/ruff check --fix, language: system, types: [python]}
      - {id: format, name: format, entry: .venv/bin/ruff format, language: system, types: [python]}
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        files: ^lib/
        pass_filenames: false
      - id: notebooks
        name: notebooks in step with their text
        entry: .venv/bin/python -m tools.sync
        language: system
        files: ^book/
        pass_filenames: false
