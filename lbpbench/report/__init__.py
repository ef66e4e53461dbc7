"""From stored results to tables, statistics and a page. Nothing here runs a method."""
