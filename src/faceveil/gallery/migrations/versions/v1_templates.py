"""Templates, their log of removals, and revoked pictures."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    row_id = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.create_table(
        "faceveil_state",
        sa.Column("gallery_id", sa.Text, primary_key=True),
        sa.Column("generation", sa.Text, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("last_id", sa.BigInteger, nullable=False),
        sa.Column("calibration", sa.JSON),
    )
    op.create_table(
        "faceveil_templates",
        sa.Column("id", row_id, primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text, nullable=False, index=True),
        sa.Column("created", sa.BigInteger, nullable=False),
        sa.Column("origin", sa.LargeBinary),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
    )
    where = sa.text("origin IS NOT NULL")
    op.create_index(
        "ix_faceveil_origin",
        "faceveil_templates",
        ["origin"],
        sqlite_where=where,
        postgresql_where=where,
    )
    op.create_table(
        "faceveil_removals",
        sa.Column("template_id", row_id, primary_key=True, autoincrement=False),
        sa.Column("revision", sa.BigInteger, nullable=False, index=True),
    )
    op.create_table("faceveil_revocations", sa.Column("origin", sa.LargeBinary, primary_key=True))
