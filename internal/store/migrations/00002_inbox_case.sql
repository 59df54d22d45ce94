-- +goose Up
CREATE INDEX inbox_case ON inbox (case_id);
