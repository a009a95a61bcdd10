"""What every layer uses: errors, settings, hashes, stored files, progress and page templates."""
