"""`rootn total`."""

from rootn.cli.mean import survey_command

total = survey_command("total")
