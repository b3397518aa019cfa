"""The methods that describe, list, move and delete versions."""

import asyncio
import io
from collections.abc import AsyncIterator

from svm_api import svm_pb2 as pb
from svm_engine.errors import InvalidInputError
from svm_engine.limits import Limits
from svm_engine.store.changes import Version
from svm_engine.store.models import Models
from svm_engine.store.names import check_name
from svm_server.calls import Call
from svm_server.convert import description_message, event_message, summary_message
from svm_server.imports import check_import
from svm_server.pages import page

_EXPORT_CHUNK_BYTES = 1 << 20


class Catalogue:
    def __init__(self, models: Models, limits: Limits) -> None:
        self._models, self._limits = models, limits

    async def Describe(self, request: pb.DescribeRequest, call: Call) -> pb.DescribeResponse:
        return pb.DescribeResponse(model=await self._describe(await self._models.lookup(request.model)))

    async def ListModels(self, request: pb.ListModelsRequest, call: Call) -> pb.ListModelsResponse:
        name, models = request.name, self._models
        versions = await asyncio.to_thread(models.versions, name) if name else models.newest_versions()
        shown, token = page(
            versions,
            lambda v: f"{v.number:010}" if name else v.name,
            request.page_size,
            request.page_token,
            ordered=True,
        )
        summaries = await asyncio.to_thread(lambda: [summary_message(version, models) for version in shown])
        return pb.ListModelsResponse(models=summaries, next_page_token=token)

    async def ListHistory(self, request: pb.ListHistoryRequest, call: Call) -> pb.ListHistoryResponse:
        events = await asyncio.to_thread(self._models.history, request.name)
        shown, token = page(range(len(events)), str, request.page_size, request.page_token)
        return pb.ListHistoryResponse(
            events=(event_message(events[at]) for at in shown), next_page_token=token
        )

    async def ExportModel(
        self, request: pb.ExportModelRequest, call: Call
    ) -> AsyncIterator[pb.ExportModelResponse]:
        model_file = await asyncio.to_thread(self._models.export, await self._models.lookup(request.model))
        for start in range(0, len(model_file), _EXPORT_CHUNK_BYTES):
            yield pb.ExportModelResponse(data=model_file[start : start + _EXPORT_CHUNK_BYTES])

    async def ImportModel(
        self, requests: AsyncIterator[pb.ImportModelRequest], call: Call
    ) -> pb.ImportModelResponse:
        first = await anext(requests, pb.ImportModelRequest())
        check_name(first.name)
        received = io.BytesIO()
        self._limits.check_model_file(received.write(first.data))
        async for request in requests:
            self._limits.check_model_file(received.tell() + len(data := request.data))
            received.write(data)
        model_file = received.getvalue()
        await asyncio.to_thread(check_import, model_file, self._limits)
        version = await asyncio.to_thread(
            self._models.import_file, first.name, model_file, dict(first.tags), call.actor, first.request_id
        )
        return pb.ImportModelResponse(model=await self._describe(version))

    async def SetAlias(self, request: pb.SetAliasRequest, call: Call) -> pb.SetAliasResponse:
        return pb.SetAliasResponse(version=await asyncio.to_thread(self._move_alias, request, call.actor))

    async def SetTags(self, request: pb.SetTagsRequest, call: Call) -> pb.SetTagsResponse:
        tags = await asyncio.to_thread(self._models.set_tags, request.model, dict(request.tags), call.actor)
        return pb.SetTagsResponse(tags=tags)

    async def DeleteModel(self, request: pb.DeleteModelRequest, call: Call) -> pb.DeleteModelResponse:
        versions = await asyncio.to_thread(self._models.delete, request.model, call.actor)
        return pb.DeleteModelResponse(versions=versions)

    def _move_alias(self, request: pb.SetAliasRequest, actor: str) -> int:
        if request.HasField("version"):
            return self._models.set_alias(request.name, request.alias, request.version, actor)
        if request.rollback:
            return self._models.rollback(request.name, request.alias, actor)
        if request.remove:
            self._models.remove_alias(request.name, request.alias, actor)
            return 0
        raise InvalidInputError("move: say where the alias goes. Give a version, or rollback, or remove.")

    async def _describe(self, version: Version) -> pb.ModelInfo:
        return await asyncio.to_thread(description_message, version, self._models, self._limits)
