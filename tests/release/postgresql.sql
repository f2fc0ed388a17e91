CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.audit_events (
    id character varying NOT NULL,
    created_at timestamp with time zone NOT NULL,
    workspace_id character varying NOT NULL,
    key_id character varying NOT NULL,
    action character varying NOT NULL,
    collection character varying NOT NULL,
    resource_id character varying,
    method character varying NOT NULL,
    path character varying NOT NULL
);
CREATE TABLE public.deliveries (
    id character varying NOT NULL,
    created_at timestamp with time zone NOT NULL,
    webhook_id character varying NOT NULL,
    job_id character varying NOT NULL,
    type character varying NOT NULL,
    payload character varying NOT NULL,
    status character varying NOT NULL,
    attempts integer NOT NULL,
    due_ms bigint NOT NULL,
    last_error character varying
);
CREATE TABLE public.files (
    id character varying NOT NULL,
    created_at timestamp with time zone NOT NULL,
    workspace_id character varying NOT NULL,
    name character varying NOT NULL,
    size bigint NOT NULL,
    sha256 character varying NOT NULL
);
CREATE TABLE public.idempotency_keys (
    workspace_id character varying NOT NULL,
    key character varying NOT NULL,
    fingerprint character varying NOT NULL,
    resource_id character varying NOT NULL,
    answer json NOT NULL
);
CREATE TABLE public.jobs (
    id character varying NOT NULL,
    created_at timestamp with time zone NOT NULL,
    workspace_id character varying NOT NULL,
    kind character varying NOT NULL,
    status character varying NOT NULL,
    root_id character varying NOT NULL,
    parent_id character varying,
    parent_stage integer,
    "position" integer,
    step character varying,
    request json NOT NULL,
    spec json NOT NULL,
    external_id character varying,
    labels json NOT NULL,
    stages_begun integer NOT NULL,
    stage character varying NOT NULL,
    waiting_for integer NOT NULL,
    done integer NOT NULL,
    total integer NOT NULL,
    result json,
    error json,
    warnings json NOT NULL,
    tables json NOT NULL,
    artifacts json NOT NULL,
    provenance json NOT NULL,
    forecast_seconds double precision,
    cpu_seconds double precision NOT NULL,
    started_at timestamp with time zone,
    finished_at timestamp with time zone
);
CREATE TABLE public.keys (
    id character varying NOT NULL,
    created_at timestamp with time zone NOT NULL,
    workspace_id character varying NOT NULL,
    name character varying NOT NULL,
    digest character varying NOT NULL,
    role character varying NOT NULL,
    revoked_at timestamp with time zone,
    expires_at timestamp with time zone
);
CREATE TABLE public.labels (
    digest character varying NOT NULL,
    job_id character varying NOT NULL
);
CREATE TABLE public.needs (
    job_id character varying NOT NULL,
    needed_job_id character varying,
    needed_file_id character varying
);
CREATE TABLE public.tasks (
    id character varying NOT NULL,
    workspace_id character varying NOT NULL,
    job_id character varying NOT NULL,
    root_id character varying NOT NULL,
    service character varying NOT NULL,
    stage integer NOT NULL,
    "position" integer NOT NULL,
    function character varying NOT NULL,
    arguments json NOT NULL,
    status character varying NOT NULL,
    attempt integer NOT NULL,
    crashes integer NOT NULL,
    lease_ends_ms bigint,
    output json
);
CREATE TABLE public.webhooks (
    id character varying NOT NULL,
    created_at timestamp with time zone NOT NULL,
    workspace_id character varying NOT NULL,
    url character varying NOT NULL,
    events json NOT NULL,
    kinds json NOT NULL,
    secret character varying NOT NULL,
    disabled_at timestamp with time zone
);
CREATE TABLE public.workspaces (
    id character varying NOT NULL,
    created_at timestamp with time zone NOT NULL,
    name character varying NOT NULL
);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.audit_events
    ADD CONSTRAINT pk_audit_events PRIMARY KEY (id);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT pk_deliveries PRIMARY KEY (id);
ALTER TABLE ONLY public.files
    ADD CONSTRAINT pk_files PRIMARY KEY (id);
ALTER TABLE ONLY public.idempotency_keys
    ADD CONSTRAINT pk_idempotency_keys PRIMARY KEY (workspace_id, key);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT pk_jobs PRIMARY KEY (id);
ALTER TABLE ONLY public.keys
    ADD CONSTRAINT pk_keys PRIMARY KEY (id);
ALTER TABLE ONLY public.labels
    ADD CONSTRAINT pk_labels PRIMARY KEY (digest, job_id);
ALTER TABLE ONLY public.tasks
    ADD CONSTRAINT pk_tasks PRIMARY KEY (id);
ALTER TABLE ONLY public.webhooks
    ADD CONSTRAINT pk_webhooks PRIMARY KEY (id);
ALTER TABLE ONLY public.workspaces
    ADD CONSTRAINT pk_workspaces PRIMARY KEY (id);
ALTER TABLE ONLY public.keys
    ADD CONSTRAINT uq_keys_digest UNIQUE (digest);
CREATE INDEX ix_audit_events_key_id_id ON public.audit_events USING btree (key_id, id);
CREATE INDEX ix_audit_events_resource_id_id ON public.audit_events USING btree (resource_id, id);
CREATE INDEX ix_audit_events_workspace_id_id ON public.audit_events USING btree (workspace_id, id);
CREATE INDEX ix_deliveries_job_id ON public.deliveries USING btree (job_id);
CREATE INDEX ix_deliveries_status_due_ms ON public.deliveries USING btree (status, due_ms);
CREATE INDEX ix_deliveries_webhook_id_id ON public.deliveries USING btree (webhook_id, id);
CREATE INDEX ix_files_workspace_id_id ON public.files USING btree (workspace_id, id);
CREATE INDEX ix_idempotency_keys_resource_id ON public.idempotency_keys USING btree (resource_id);
CREATE INDEX ix_jobs_parent_id ON public.jobs USING btree (parent_id);
CREATE INDEX ix_jobs_root_id ON public.jobs USING btree (root_id);
CREATE INDEX ix_jobs_workspace_id_external_id_id ON public.jobs USING btree (workspace_id, external_id, id);
CREATE INDEX ix_jobs_workspace_id_id ON public.jobs USING btree (workspace_id, id);
CREATE INDEX ix_jobs_workspace_id_kind_id ON public.jobs USING btree (workspace_id, kind, id);
CREATE INDEX ix_jobs_workspace_id_kind_status_id ON public.jobs USING btree (workspace_id, kind, status, id);
CREATE INDEX ix_jobs_workspace_id_status_id ON public.jobs USING btree (workspace_id, status, id);
CREATE INDEX ix_labels_job_id ON public.labels USING btree (job_id);
CREATE INDEX ix_needs_job_id ON public.needs USING btree (job_id);
CREATE INDEX ix_needs_needed_file_id ON public.needs USING btree (needed_file_id);
CREATE INDEX ix_needs_needed_job_id ON public.needs USING btree (needed_job_id);
CREATE INDEX ix_tasks_job_id ON public.tasks USING btree (job_id);
CREATE INDEX ix_tasks_status ON public.tasks USING btree (status);
CREATE INDEX ix_webhooks_workspace_id_id ON public.webhooks USING btree (workspace_id, id);
ALTER TABLE ONLY public.audit_events
    ADD CONSTRAINT fk_audit_events_workspace_id FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT fk_deliveries_job_id FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT fk_deliveries_webhook_id FOREIGN KEY (webhook_id) REFERENCES public.webhooks(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.files
    ADD CONSTRAINT fk_files_workspace_id FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id);
ALTER TABLE ONLY public.idempotency_keys
    ADD CONSTRAINT fk_idempotency_keys_workspace_id FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT fk_jobs_parent_id FOREIGN KEY (parent_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT fk_jobs_workspace_id FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id);
ALTER TABLE ONLY public.keys
    ADD CONSTRAINT fk_keys_workspace_id FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id);
ALTER TABLE ONLY public.labels
    ADD CONSTRAINT fk_labels_job_id FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.needs
    ADD CONSTRAINT fk_needs_job_id FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.needs
    ADD CONSTRAINT fk_needs_needed_file_id FOREIGN KEY (needed_file_id) REFERENCES public.files(id);
ALTER TABLE ONLY public.needs
    ADD CONSTRAINT fk_needs_needed_job_id FOREIGN KEY (needed_job_id) REFERENCES public.jobs(id);
ALTER TABLE ONLY public.tasks
    ADD CONSTRAINT fk_tasks_job_id FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.tasks
    ADD CONSTRAINT fk_tasks_workspace_id FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id);
ALTER TABLE ONLY public.webhooks
    ADD CONSTRAINT fk_webhooks_workspace_id FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id);
