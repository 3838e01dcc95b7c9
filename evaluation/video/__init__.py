"""Detection, tracking, recognition and alerts on videos whose faces are marked and named."""
