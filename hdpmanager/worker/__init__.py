"""All that runs in a task on any engine. It needs the standard library and simplejson alone."""
