CREATE SCHEMA trust;

-- A voter's earned weight, in thousandths. One with no row has none.
CREATE TABLE trust.weights (member text PRIMARY KEY, weight integer NOT NULL CHECK (weight >= 0));

-- From 0 to 1: the mean of a member's trust, and its recent success at an action. With no row, each is a half.
CREATE TABLE trust.scores (member text PRIMARY KEY, score double precision NOT NULL);
CREATE TABLE trust.affinities (action text, member text, weight double precision NOT NULL, PRIMARY KEY (action, member));

GRANT USAGE ON SCHEMA trust TO ayenay_service;
GRANT SELECT ON trust.weights, trust.scores, trust.affinities TO ayenay_service;
