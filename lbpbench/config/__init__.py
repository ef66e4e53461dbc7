"""From a YAML file to the cells of a table. A config is data: nothing that it names is run."""
