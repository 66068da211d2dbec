format: jb-book
root: book/index
parts:
  - caption: LDA-LFM
    numbered: 1
    chapters:
      - file: notebooks/01-lfm
      - file: notebooks/02-lda
      - file: notebooks/03-lda-lfm
      - file: notebooks/04-features
      - file: notebooks/05-amazon
      - file: notebooks/06-published-gain
  - caption: JBNMF
    numbered: 1
    chapters:
      - file: notebooks/07-jbnmf-simulation
      - file: notebooks/08-tripadvisor
      - file: notebooks/09-other-corpora
  - caption: Beyond the papers
    numbered: 1
    chapters:
      - file: notebooks/10-when-text-helps
      - file: notebooks/11-choices
      - file: notebooks/12-responses
      - file: notebooks/13-aspects
      - file: notebooks/14-tutorial
  - caption: Reference
    chapters:
      - file: book/notation
      - file: book/departures
      - file: book/data
      - file: book/commands
      - file: book/formats
      - file: book/api
      - file: book/performance
      - file: book/development
      - file: book/citing
      - file: book/references
