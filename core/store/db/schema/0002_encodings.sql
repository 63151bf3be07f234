-- Format 1 read every file that was not Unicode as Windows-1252, so text beyond ASCII is read again from the disk.
UPDATE skills SET stamp = 0, problem = 'Not read since the upgrade.'
    WHERE present AND problem = '' AND name || description GLOB '*[^ -~]*';
DELETE FROM sweeps;
