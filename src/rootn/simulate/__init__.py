"""The study runner, the audit, and their Monte Carlo errors."""
