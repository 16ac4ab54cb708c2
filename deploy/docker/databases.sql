-- PostgreSQL's image runs this once, on an empty volume. It creates the `stackyard` database by itself.
create database temporal;
create database temporal_visibility;
