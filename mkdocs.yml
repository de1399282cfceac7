site_name: nsplan
site_description: "Neuro-symbolic planning: English or a picture in, a validated plan out."
# Links name files, so the built site also opens from a folder.
use_directory_urls: false

theme:
  name: material
  # The default fonts come from another host.
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

extra_css: [style.css]

markdown_extensions:
  - pymdownx.highlight:
      pygments_lang_class: true
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            filters: ["!^_"]
            heading_level: 3
            line_length: 88
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true

validation:
  absolute_links: warn
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - Planning:
          - solving.md
          - constraints.md
          - checking.md
          - warehouse.md
      - Words and models:
          - formulation.md
          - domains.md
          - models.md
          - model-driven.md
      - Robots:
          - execution.md
          - robots.md
          - search.md
          - concurrent.md
          - tabletop.md
      - experiments.md
  - Reference:
      - api.md
      - pddl.md
      - Python:
          - reference/planning.md
          - reference/execution.md
          - reference/pddl.md
          - reference/domains.md
          - reference/planners.md
          - reference/models.md
          - reference/worlds.md
          - reference/perception.md
          - reference/zero-shot.md
          - reference/tools.md
          - reference/errors.md
  - Benchmarks: benchmarks.md
  - Development:
      - architecture.md
      - contributing.md
