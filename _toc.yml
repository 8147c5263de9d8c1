format: jb-book
root: book/intro
parts:
  - caption: Reference
    chapters:
      - file: book/bibliography
