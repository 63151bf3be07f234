-- When a token stops working. Without a time it works until it is revoked.
ALTER TABLE tokens ADD COLUMN expires_at REAL;
