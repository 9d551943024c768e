"""All that runs in a task, beside `options`, `records` and `core`.

- `hosts` has a task's surroundings: `local` with its server and spills, `streaming` with its pipes
  and shell, and `memory` for ``simulate``. `host` says what each of them does.
- `work` takes a task from its input to its output, and `context` holds its counters and place.
- `tasks` has the classes that users subclass, and `command` has ``Command``.
- `kinds` checks and calls classes and functions. The library's own tasks, which rewrite parts or
  merge samples, are kinds too.
- `loops` maps, combines and reduces, and writes parts and partitions.
- `named_outputs` keeps what ``write_to`` gets, and `load_meter` a reducer's largest keys.
- `spec` is what the driver tells a task. `outcome` and `split_notes` are what the task answers.
- `shuffle` partitions, sorts and merges, and `usercode` loads the user's modules.
"""
