-- The days that the clock has shown, in the order in which it showed them. `tables/timeline.py` finds the wrong ones.
CREATE TABLE days_seen (number INTEGER PRIMARY KEY, day INTEGER NOT NULL, first REAL NOT NULL);
INSERT INTO days_seen SELECT NULL, CAST(time / 86400 AS INTEGER) AS day, min(time)
    FROM (SELECT last AS time FROM active_days UNION ALL SELECT time FROM changes UNION ALL SELECT time FROM dreams)
    GROUP BY day ORDER BY day;

CREATE VIEW clock_readings (time) AS SELECT NULL;
CREATE TRIGGER note_day INSTEAD OF INSERT ON clock_readings
WHEN CAST(new.time / 86400 AS INTEGER) IS NOT (SELECT day FROM days_seen ORDER BY number DESC LIMIT 1) BEGIN
    INSERT INTO days_seen VALUES (NULL, CAST(new.time / 86400 AS INTEGER), new.time);
END;
CREATE TRIGGER day_of_request BEFORE INSERT ON active_days BEGIN INSERT INTO clock_readings VALUES (new.last); END;
CREATE TRIGGER day_of_change AFTER INSERT ON changes BEGIN INSERT INTO clock_readings VALUES (new.time); END;
CREATE TRIGGER day_of_dream AFTER INSERT ON dreams WHEN new.via != 'found' BEGIN
    INSERT INTO clock_readings SELECT new.time WHERE NOT EXISTS (SELECT 1 FROM proposals WHERE dream = new.id);
END;

-- A silence runs from the last request that is not dated after the one that ends it.
DROP TRIGGER note_silence;
CREATE TRIGGER note_silence BEFORE INSERT ON active_days BEGIN
    DELETE FROM silences WHERE ended > new.last + 86400;
    INSERT INTO silences SELECT new.last, new.last - time FROM (SELECT coalesce(
        (SELECT last FROM active_days WHERE day <= new.day ORDER BY day DESC LIMIT 1),
        (SELECT min(coalesce(imported_at, since)) FROM skills WHERE origin = 'agent')
    ) AS time) WHERE new.last - time >= 1;
    DELETE FROM silences WHERE rowid < (SELECT max(rowid) FROM silences)
        AND seconds <= (SELECT seconds FROM silences ORDER BY rowid DESC LIMIT 1);
END;
