import json

import boto3
import pytest
from moto import mock_aws

import mixpoet
from mixpoet.storage import s3


@pytest.fixture
def bucket(monkeypatch):
    monkeypatch.delenv("AWS_ENDPOINT_URL", raising=False)
    with mock_aws():
        client = boto3.client("s3", region_name="us-east-1")
        client.create_bucket(Bucket="poems")
        yield client


def test_a_model_loads_from_s3_and_follows_changes(bucket, new_run, tmp_path):
    for seed in (1, 2):
        new_run(f"seed={seed}").bundle().save(tmp_path / str(seed))
        s3.upload(tmp_path / str(seed), "s3://poems/models/a")
        assert mixpoet.load("s3://poems/models/a/").version == mixpoet.load(tmp_path / str(seed)).version


def test_prepare_reads_and_writes_s3(bucket, cli):
    bucket.put_object(Bucket="poems", Key="raw/a.txt", Body="白日依山尽，黄河入海流。欲穷千里目，更上一层楼。".encode())
    bucket.put_object(Bucket="poems", Key="raw/a.txt.old", Body=b"")
    arguments = ("prepare", "s3://poems/raw/a.txt", "--out", "s3://poems/corpus")
    assert cli(*arguments)[0] == 0
    assert json.loads((s3.fetch("s3://poems/corpus") / "corpus.json").read_bytes())["poems"] == 1
    assert "in use" in cli(*arguments)[2]


def test_an_upload_that_broke_off_is_never_read_and_may_be_made_again(bucket, cli):
    assert cli("models", "export", "nl", "s3://poems/nl")[0] == 0
    assert "in use" in cli("models", "export", "nl", "s3://poems/nl")[2]
    bucket.put_object(Bucket="poems", Key="nl/.unfinished", Body=b"")
    assert "broke off" in cli("topics", "--model", "s3://poems/nl")[2]
    assert cli("models", "export", "nl", "s3://poems/nl")[0] == cli("topics", "--model", "s3://poems/nl")[0] == 0


@pytest.mark.parametrize(
    ("uri", "cause"),
    [("s3://poems/none", "nothing at"), ("s3://none/a", "NoSuchBucket"), ("s3://poems/up", "no file name")],
)
def test_errors(bucket, uri, cause):
    bucket.put_object(Bucket="poems", Key="up/../../../x", Body=b"")
    with pytest.raises(mixpoet.BadInput, match=cause):
        s3.fetch(uri)
