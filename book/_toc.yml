format: jb-book
root: index
parts:
  - caption: Start
    chapters:
      - file: chapters/preface
      - file: chapters/tour
  - caption: I. Exemplar SVMs
    numbered: 1
    chapters:
      - file: chapters/hog
      - file: chapters/measuring
      - file: chapters/training
      - file: chapters/baselines
      - file: chapters/calibration
  - caption: II. Making it fast
    numbered: 1
    chapters:
      - file: chapters/taxonomy
      - file: chapters/flipping
      - file: chapters/rejection
      - file: chapters/tables
      - file: chapters/kernels
      - file: chapters/beam
  - caption: III. Using it
    numbered: 1
    chapters:
      - file: chapters/masks
      - file: chapters/beyond-masks
      - file: chapters/reproduction
      - file: chapters/your-own-data
  - caption: Coursework
    chapters:
      - file: coursework/index
        sections:
          - file: coursework/training
          - file: coursework/calibration
          - file: coursework/taxonomy
          - file: coursework/flipping
          - file: coursework/rejection
          - file: coursework/tables
          - file: coursework/transfer
      - file: coursework/instructors
  - caption: Reference
    chapters:
      - file: reference/api
      - file: reference/commands
      - file: reference/data-formats
      - file: reference/model-format
      - file: reference/limits
      - file: reference/benchmarks
      - file: reference/notation
      - file: reference/glossary
      - file: reference/bibliography
