"""Attribution methods: subjects in, values out. A new one is a file here and a registry line."""
