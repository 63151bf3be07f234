-- The tokens that models have read and written, by day (UTC). A request under way is counted at the most it may take.
CREATE TABLE model_spending (
    day INTEGER NOT NULL,
    attended INTEGER NOT NULL,      -- a person's own command asked, so `daily_tokens` does not apply
    tokens INTEGER NOT NULL,
    PRIMARY KEY (day, attended)
) WITHOUT ROWID;
