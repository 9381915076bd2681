"""Run by Alembic, inside the caller's transaction."""

from alembic import context

from faceveil.gallery.migrations import VERSION_TABLE

context.configure(context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
