"""From tracklets to identities: evidence, clustering and filling."""
