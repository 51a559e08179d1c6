"""From results to what people read: tables, verdicts, figures, the page and the artifact."""
